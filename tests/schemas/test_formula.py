import pytest

from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import Formula


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a * b + c", "a b c a:b"),
        ("a:b + b:a + a:a", "a a:b"),
        ("(a + b) * c - a:c", "a b c b:c"),
        ("a * b:c", "a b:c a:b:c"),
        (". - q + a", "p r a"),
        (". * p", "p q r q:p r:p"),
        ("`a+b`:`c``d` + x.1 + 2nd + größe", "x.1 2nd größe a+b:c`d"),
    ],
)
def test_it_expands_to_terms_in_order_of_degree(text, terms):
    found = Formula(f"y ~ {text}", ["p", "q", "r"]).terms
    assert [":".join(factor.column for factor in term) for term in found] == terms.split()


@pytest.mark.parametrize(
    ("text", "fits"), [("a", True), ("1 + a", True), ("0 + a", False), ("-1 + a", False)]
)
def test_it_states_the_target_the_types_and_the_intercept(text, fits):
    params = TrainParams(formula=f"`the y` ~ {text} + factor(b)")
    assert (params.target, params.types) == ("the y", {"b": "categorical"})
    assert params.fit_intercept == fits
    assert params.model_fields_set == {"formula"}


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ({"formula": "y ~ sqrt(a)"}, "no function 'sqrt'"),
        ({"formula": "y ~ log(a + 1)"}, r"has '\+' where '\)'"),
        ({"formula": "y ~ a^2"}, r"has '\^'"),
        ({"formula": "y ~ ns(a, 2.5)"}, "a whole number"),
        ({"formula": "y ~ `a"}, "a column"),
        ({"formula": "y ~ a +"}, "ends where"),
        ({"formula": "a + b"}, "'~'"),
        ({"formula": "y ~ a * b * c * d"}, "more than 3"),
        ({"formula": "y ~ " + "(" * 5_000}, "parentheses"),
        ({"formula": "y ~ a", "target": "z"}, "contradicts"),
        ({"formula": "y ~ a", "transforms": "log"}, "in it"),
        ({"interactions": [["a", "a"]]}, "twice"),
        ({"interactions": ["a", "b"]}, "two or three features"),
        ({"transforms": {"a": {"spline": 2.5}}}, "one for each column"),
    ],
)
def test_what_it_cannot_read_is_refused(params, fault):
    with pytest.raises(ValueError, match=fault):
        TrainParams(**params)


def test_it_stops_before_it_expands_too_far():
    with pytest.raises(ValueError, match="more than 100,000 terms"):
        Formula("y ~ . * . * .", [f"x{at}" for at in range(1_000)])
