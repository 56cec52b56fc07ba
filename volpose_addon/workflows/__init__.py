"""One function for each job, which the panel, the command line and the API all call. No bpy, and no argparse."""
