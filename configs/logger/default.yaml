pictures: true  # a learning curve and a replay in the finished run's folder
wandb:  # ${wandb_variable:KEY,DEFAULT} is W&B's own variable, such as WANDB_MODE, if that is set.
  mode: ${wandb_variable:mode,offline}  # offline, online or disabled
  project: ${wandb_variable:project,arcbase}
  entity: ${wandb_variable:entity,null}
  group: ${wandb_variable:group,null}  # by default the name of the run folder, or of the sweep's
  tags: ${wandb_variable:tags,[]}
  upload_checkpoint: false  # the final checkpoint, as an artifact
