"""From a campaign to what is learned from: its cuts, their labels, and the limits they set."""
