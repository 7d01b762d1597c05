"""Hand-made features of every cell, by name, and the rules that read them. It is plain NumPy.

rules.py lists the families of features, and views.py finds grids of the output's size to repaint.
A feature's dtype says what it is.

| dtype | Holds | A rule can |
| int8 | a colour | paint with it, and compare it with other colours |
| uint16 | a set of colours | ask whether it has a colour |
| any other | a number, or a truth | compare it with a number |

Within a family the simplest come first, since an earlier one costs a program fewer bits.
"""
