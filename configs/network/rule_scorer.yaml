# For env=arc_rules. It scores each candidate from its counts and its name.
name: rule_scorer
_target_: arcbase.agents.heads.rule_scorer.RuleScorer
width: 32
name_scale: 0.5    # how fast a name's own score is learned; with 0, names play no part
pretrained: false  # start from the shipped weights
