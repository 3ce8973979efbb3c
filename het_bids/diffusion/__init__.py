"""From raw diffusion images to regional FA, MD and free water."""
