"""Dependencies between modules go one way."""

from graphlib import TopologicalSorter

import grimp


def test_no_import_cycle():
    """Unlike import-linter's contracts, this counts the imports that are only for type checking."""
    graph = grimp.build_graph("cutline", exclude_type_checking_imports=False, cache_dir=None)
    modules = graph.modules - {"cutline"}  # it exports the public names lazily
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the modules
    assert order.index("cutline.io.raw_table") < order.index("cutline.io.table")
