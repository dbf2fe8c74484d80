"""From a result and a language to blocks, and from blocks to each format."""
