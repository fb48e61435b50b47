"""What a prediction needs: feature specs, the scorer and the stored format."""
