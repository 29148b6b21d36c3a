"""The questions that follow a first heatmap, each answered from an Explanation."""
