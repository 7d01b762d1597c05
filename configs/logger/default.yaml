pictures: true  # a learning curve and a replay in the finished run's folder
wandb:
  mode: offline  # offline, online or disabled
  project: arcbase
  entity: null
  group: null    # by default the name of the run folder, or of the sweep's
  tags: []
  upload_checkpoint: false  # the final checkpoint, as an artifact
