"""How rubber and metal reflect, less their colour. `outward` is the unit vector back along the arriving ray."""

import math

from ovt.look import MIRROR_ROUGHNESS, SHEEN_ROUGHNESS, SHEEN_SHARE
from ovt.rays.compiling import inlined
from ovt.rays.lanes import Lanes, where
from ovt.rays.vectors import Vector, add, choose, dot, scale, step, unit

_MIRROR_ALPHA = MIRROR_ROUGHNESS**2
_SHEEN_ALPHA = SHEEN_ROUGHNESS**2


@inlined
def sheen(normal: Vector, outward: Vector, to_light: Vector) -> Lanes:
    """Both of metal's lobes, times the light's cosine."""
    cos_out, cos_in = max(dot(normal, outward), 1e-3), max(dot(normal, to_light), 1e-3)
    # The squared cosine between the normal and the half vector.
    cos2 = min((cos_out + cos_in) * (cos_out + cos_in) / max(2.0 + 2.0 * dot(outward, to_light), 1e-4), 1.0)
    masking = 2.0 / (_masking(cos_out, _SHEEN_ALPHA) + _masking(cos_in, _SHEEN_ALPHA))
    facets = SHEEN_SHARE * masking * _ggx(_SHEEN_ALPHA, cos2) + (1 - SHEEN_SHARE) * _ggx(_MIRROR_ALPHA, cos2)
    return facets * 0.25 / cos_out


@inlined
def _ggx(alpha: float, cos2: Lanes) -> Lanes:
    spread = 1.0 - cos2 + alpha * alpha * cos2
    return alpha * alpha / math.pi / (spread * spread)


@inlined
def _masking(cos: Lanes, alpha: Lanes) -> Lanes:
    """1 + 2 * Smith's lambda."""
    return math.sqrt(1.0 + alpha * alpha * (1.0 / (cos * cos) - 1.0))


@inlined
def scatter(
    normal: Vector, outward: Vector, metal: Lanes, height: Lanes, cos: Lanes, sin: Lanes
) -> tuple[Vector, Lanes]:
    """The next direction and its weight, from a uniform `height` and the cosine and sine of a uniform angle.

    Metal draws a visible microfacet from a spherical cap (Dupuy and Benyoub, 2023). With alpha 1, seen head on, the
    same construction gives rubber's cosine lobe.
    """
    broad = height < SHEEN_SHARE
    height = where(
        metal, where(broad, height * (1 / SHEEN_SHARE), (height - SHEEN_SHARE) * (1 / (1 - SHEEN_SHARE))), height
    )
    alpha = where(metal, where(broad, height * 0.0 + _SHEEN_ALPHA, _MIRROR_ALPHA), 1.0)
    cos_out = max(dot(normal, outward), 1e-3)
    viewer = choose(metal, unit(_stretch(outward, normal, alpha)), normal)
    z = 1.0 - height * (1.0 + dot(viewer, normal))
    ring = math.sqrt(max(1.0 - z * z, 0.0))
    facet = unit(_stretch(add(viewer, _about(normal, ring * cos, ring * sin, z + 1e-4)), normal, alpha))
    direction = choose(metal, step(scale(outward, -1.0), facet, 2.0 * dot(facet, outward)), facet)
    cos_in = dot(normal, direction)
    seen = _masking(cos_out, alpha)
    weight = where(metal, (1.0 + seen) / (seen + _masking(max(cos_in, 1e-3), alpha)), 1.0)
    return direction, where(cos_in > 0.0, weight, 0.0)


@inlined
def _stretch(vector: Vector, normal: Vector, alpha: Lanes) -> Vector:
    """Scale the part of `vector` that lies along the surface."""
    return step(scale(vector, alpha), normal, dot(vector, normal) * (1.0 - alpha))


@inlined
def _about(normal: Vector, x: Lanes, y: Lanes, z: Lanes) -> Vector:
    """Turn (x, y, z) so that the z axis lands on `normal`, by a reflection between it and the nearer pole."""
    pole = where(normal[2] < 0.0, z * 0.0 - 1.0, 1.0)
    mirror = (normal[0], normal[1], normal[2] + pole)
    vector = (x, y, z * pole)
    return step(scale(vector, -1.0), mirror, dot(mirror, vector) / abs(mirror[2]))
