"""The models that `ml train --model` can name."""
