name: Mini-easy  # `pixi run tasks` lists them
path: null       # a task file or folder, with the name Custom
tasks: null      # a list: only these tasks of the scenario
