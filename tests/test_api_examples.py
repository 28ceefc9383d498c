import doctest

import nodebench
from nodebench import api


def test_every_public_function_has_an_example_that_runs(tracked):
    runner = doctest.DocTestRunner()
    for name in sorted(set(nodebench.__all__) - {"NodebenchError"}):
        (example,) = doctest.DocTestFinder().find(getattr(api, name), globs={"nodebench": nodebench})
        assert example.examples, name
        assert not runner.run(example).failed, name
