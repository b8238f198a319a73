"""What the command's help needs to know, without importing numpy."""

MAX_REJECTED = 0.01  # of the rows read
COLLECTOR_FOLDER = ".collector"  # its private files, inside the folder of reports
