# The clues, read with weights that all the colours share.
name: painter_colours
_target_: arcbase.agents.painters.networks.ColourNet
width: 16
