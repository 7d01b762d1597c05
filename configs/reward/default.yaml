similarity_weight: 1.0  # times the change in similarity
step_penalty: -0.005
success_bonus: 10.0
unsolved_submission_penalty: -1.0
function: null  # module.function(outcome, weights), in place of the formula
