"""The arguments of the commands that play a saved policy."""

import argparse


def saved_policy_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("run", help="a run folder")
    parser.add_argument("overrides", nargs="*", help="such as evaluation.policy=sample")
    parser.add_argument("--checkpoint", default="latest", help="latest (default), best, or a step")
    return parser
