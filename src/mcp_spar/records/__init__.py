"""What a run saves: one record for each cell, the folder that holds them, and the baseline."""
