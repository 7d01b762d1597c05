"""Trains an agent: `pixi run python run_experiment.py [-m] [key=value ...]`."""

from arcbase.experiment.commands.train import main

if __name__ == "__main__":
    main()
