"""A package, so that `tests.docs` is ours though a dependency installs a `tests` of its own."""
