"""Learning: better models (`improving`), and the parameters of the energies and the score (`fitting`)."""
