"""A stored model of format 1, as format 2 states it. The coefficients keep their order."""

from typing import Any


def upgrade(model: dict[str, Any]) -> None:
    """In format 1 each feature implied its terms, and products were listed apart."""
    model["family_name"] = "binary" if len(model["classes"]) == 2 else "softmax"
    model["code_page"] = "cp1252"  # No other was guessed then.
    encoder, terms = model["encoder"], []
    for feature in encoder["features"]:
        feature["spec"] = feature.pop("plan")
        for variable, factor in enumerate(_factors(feature)):
            terms.append([{"column": feature["spec"]["name"], "variable": variable, **factor}])
    linear = {
        at: {"kind": "linear", "column": feature["spec"]["name"], "variable": 0}
        for at, feature in enumerate(encoder["features"])
    }
    if polynomial := encoder.pop("polynomial", None):
        terms += [[linear[at] for at in product] for product in polynomial["products"]]
    encoder["terms"] = [{"factors": factors} for factors in terms]


def _factors(feature: dict[str, Any]) -> list[dict[str, Any]]:
    """One for each of the feature's variables."""
    if feature["kind"] == "text":
        return [{"kind": "words", "size": len(feature["vocabulary"])}]
    if feature["kind"] == "categorical":
        indicators = feature.pop("indicators")
        feature |= {"shares": indicators["shares"], "reference": indicators["reference"]}
        return [{"kind": "indicators", **indicators}]
    factors = [{"kind": "linear"}, {"kind": "flag"}][: 1 + (feature["missing_share"] > 0)]
    for cycle in feature.get("cycles", []):
        cycle["shares"] = cycle["indicators"]["shares"]
        factors.append({"kind": "indicators", **cycle.pop("indicators")})
    return factors
