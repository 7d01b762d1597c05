name: Mixture
path: null
tasks: null
mix:  # Three episodes in four are on real tasks.
  real: {name: AGI1-train, weight: 3}
  generated: {name: Generated-level3, weight: 1, count: 2000, canvas: 12}
