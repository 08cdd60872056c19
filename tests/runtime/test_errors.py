import pickle

from sparsetc._runtime.errors import InputError


def test_an_input_error_keeps_its_fields_across_processes():
    error = pickle.loads(pickle.dumps(InputError("bad", path="a.csv", line=3, option="--labels")))
    assert isinstance(error, ValueError)
    assert str(error) == "bad"
    assert (error.path, error.line, error.column, error.option) == ("a.csv", 3, None, "--labels")
