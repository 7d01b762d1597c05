# Nothing but the bonus for submitting the right grid.
defaults: [default, _self_]
similarity_weight: 0.0
step_penalty: 0.0
unsolved_submission_penalty: 0.0
