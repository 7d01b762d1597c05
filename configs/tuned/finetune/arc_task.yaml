# @package _global_
env:
  training:  # The task as it is, and no other.
    random_programs: 0
    hindsight: 0
    symmetries: false
    colours: false
