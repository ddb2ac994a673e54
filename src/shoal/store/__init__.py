"""What Shoal keeps on disk: `.shoal` models, and files that appear whole or not at all."""
