"""Reading and atomically writing one image, table or JSON file."""
