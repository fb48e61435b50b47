"""What a prediction needs: features, the terms built from them, scoring and the stored format."""
