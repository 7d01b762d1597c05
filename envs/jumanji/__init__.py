"""Problems from the Jumanji package (Bonnet et al. 2024), behind our interface."""
