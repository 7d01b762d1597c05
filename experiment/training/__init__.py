"""The carry, the update, and the loop round them."""
