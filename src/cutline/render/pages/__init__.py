"""One module or package per command, with `page(result, say)`, and the parts that they share."""
