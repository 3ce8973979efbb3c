"""From a T1w image to labels and volumes."""
