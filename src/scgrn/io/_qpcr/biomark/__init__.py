"""The Table and Heatmap exports of Fluidigm's Real-Time PCR Analysis software."""
