"""What each epsilon costs in accuracy, for Hubbub and for the mechanisms that it competes with."""
