"""The one table from names (BIM materials, scan labels, CAD layers, object names) to materials and thicknesses."""

import cmath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from roomwave.scene.materials import MATERIALS, Material
from roomwave.scene.overrides import Overrides, folded


class Guess(NamedTuple):
    material: Material
    thickness_m: float  # for a surface whose own thickness is not known
    basis: str  # "user", "substance" (the name says what it is made of), "label" (what it is) or "default"
    fixed_thickness: bool = False  # the user gave the thickness, which then wins over the geometry's


# What things are: a label, its usual material and thickness in metres, and other words for it.
# A box of furniture has a sheet on every side, so these thicknesses are those of one side.
_THINGS = {
    "wall": ("plasterboard", 0.1, "partition, wallface, wand, mur, muro, pared, parete, vagg, shower wall"),
    "outer wall": ("brick", 0.2, "exterior wall, external wall, outside wall, wall ext, facade, aussenwand"),
    "floor": ("concrete", 0.2, "slab, ground, flooring, flor, boden, fussboden, landing"),
    "ceiling": ("concrete", 0.2, "roof, clng, decke, dach, plafond, techo"),
    "suspended ceiling": ("ceiling_board", 0.02, "false ceiling, drop ceiling, compound ceiling, ceiling board"),
    "door": ("wood", 0.04, "doorframe, door frame, doorleaf, tur, tür, porte, puerta, porta"),
    "window": ("glass", 0.01, "glaz, curtain wall, curtainwall, skylight, fenster, fenetre, ventana, finestra"),
    "column": ("concrete", 0.15, "pillar, cols, beam, footing, foundation, pile"),
    "stairs": ("concrete", 0.15, "stair, staircase, stairflight, ramp, treppe"),
    "railing": ("metal", 0.002, "handrail, balustrade"),
    "table": ("wood", 0.03, "desk, counter, countertop, bench, worktop, windowsill, window sill, window frame"),
    "chair": ("wood", 0.02, "stool, seat"),
    "sofa": ("wood", 0.03, "couch, armchair"),
    "bed": ("wood", 0.03, "mattress"),
    "storage": ("chipboard", 0.02, "cabinet, cupboard, wardrobe, closet, shelf, shelves, shelving, bookshelf, "
                "bookcase, dresser, drawer, shoe rack, casework"),
    "furniture": ("wood", 0.02, "furn, furnishing, box, crate, book, board, picture, painting, wall art, plant, other"),
    "rack": ("metal", 0.002, "rackside, racktop, server, locker, filing cabinet, file cabinet"),
    "appliance": ("metal", 0.002, "refrigerator, fridge, oven, stove, dishwasher, washer, dryer, microwave, heater, "
                  "radiator, computer, laptop, printer, kettle, machine, boiler, fan"),
    "screen": ("metal", 0.002, "tv, television, monitor, whiteboard, mirror"),
    "duct": ("metal", 0.002, "pipe, vent, elevator, lift, cable tray, blind rail"),
    "lamp": ("glass", 0.003, "light, luminaire, bottle, jar"),
    "sanitary": ("marble", 0.015, "toilet, sink, bathtub, basin, fireplace"),
    "fabric": ("ceiling_board", 0.005, "curtain, blind, blanket, pillow, cushion, towel, jacket, cloth, clothes, bag, "
               "backpack, poster, paper, rug"),
}  # fmt: skip
# What things are made of: an ITU material, a usual thickness, and other words for it.
# ITU's floorboard and acrylic start at 50 and 110 GHz, so guesses use wood and plasterboard, which are close.
_SUBSTANCES = {
    "concrete": (0.2, "conc, cement, screed, cmu, beton, stahlbeton, leichtbeton, estrich, hormigon, precast, mortar, "
                 "concrete block, concrete masonry, terrazzo, grout"),
    "brick": (0.12, "masonry, brickwork, blockwork, ziegel, mauerwerk, kalksandstein, brique, ladrillo, clay"),
    "plasterboard": (0.1, "plaster, gypsum, drywall, gwb, gyp, sheetrock, wallboard, gips, gipskarton, putz, stucco, "
                     "platre, plastic, acrylic, pvc, membrane, epdm, bitumen, barrier, retarder"),
    "wood": (0.04, "wooden, timber, lumber, oak, pine, birch, maple, walnut, cherry, beech, hardwood, softwood, "
             "parquet, floorboard, holz, bois, madera, clt"),
    "plywood": (0.02, ""),
    "chipboard": (0.02, "mdf, osb, particleboard, particle board, laminate"),
    "glass": (0.01, "glazing, glazed, glas, verre, vidrio"),
    "metal": (0.002, "steel, aluminium, aluminum, iron, copper, brass, zinc, chrome, stahl, metall, acier"),
    "marble": (0.02, "stone, granite, limestone, sandstone, slate, ceramic, porcelain, tile, fliese, naturstein"),
    "ceiling_board": (0.02, "ceiling tile, acoustic, insulation, wool, glass wool, stone wool, fiberglass, foam, eps, "
                      "xps, polystyrene, dammung, dämmung, thermal barrier"),
    "vinyl_tile": (0.005, "vinyl, linoleum"),
    "carpet_tile": (0.01, "carpet"),
    "asphalt_concrete": (0.1, "asphalt"),
    "very_dry_ground": (0.5, ""),
    "medium_dry_ground": (0.5, "soil, earth"),
    "wet_ground": (0.5, ""),
}  # fmt: skip
# As a layer, studs and joists are mostly air, whatever they are made of. As a whole wall, they are faced with boards.
_CAVITIES = "air space, air gap, air layer, cavity, luftschicht, stud, furring, firring, joist, dimensional lumber"
_FINISHES = "carpet, vinyl, linoleum, tile, ceramic, porcelain, fliese, parquet, laminate"
_MAX_FINISH_M = 0.06
_DEFAULT = ("wood", 0.02)
SHELL, FITTINGS = ("wall", "floor", "ceiling"), ("door", "window")
STRUCTURE = (*SHELL, *FITTINGS)
_LAYERS_AT_HZ = 3.5e9
_SCENE_LABELS = {"outer wall": "wall", "suspended ceiling": "ceiling"}


def _phrases(table: dict[str, tuple]) -> dict[str, str]:
    return {folded(word): key for key, row in table.items() for word in (key, *row[-1].split(",")) if word}


_THING_WORDS, _SUBSTANCE_WORDS = _phrases(_THINGS), _phrases(_SUBSTANCES)
_CAVITY_WORDS = dict.fromkeys(_CAVITIES.split(", "), "plasterboard")
_FINISH_WORDS = dict.fromkeys(_FINISHES.split(", "), "finish") | {"ceiling tile": "board", "concrete": "core"}


def _look_up(name: str, phrases: dict[str, str]) -> str | None:
    """The entry for the longest phrase in a name. Of equals the last wins: a "ceiling lamp" is a lamp."""
    words = re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    for length in (3, 2, 1):
        for start in range(len(words) - length, -1, -1):
            phrase = " ".join(words[start : start + length])
            for form in (phrase, phrase.removesuffix("s"), phrase.removesuffix("es")):
                if form in phrases:
                    return phrases[form]
    return None


@lru_cache(maxsize=4096)
def _meaning(name: str) -> tuple[str | None, str | None]:
    # In "Cabinet-Double Door" the family comes first. CAD layers, in capitals, go from the general to the particular.
    family = name if name.isupper() else re.split("[-:(]", name)[0]
    thing = _look_up(family, _THING_WORDS)
    thing = thing if thing not in (None, *SHELL) else _look_up(name, _THING_WORDS)
    return thing, _look_up(name, _CAVITY_WORDS) or _look_up(name, _SUBSTANCE_WORDS)


def names_substance(name: str) -> bool:
    return _meaning(name)[1] is not None


def label_for(name: str) -> str | None:
    """What a name says that a thing is: "wall" for the layer A-WALL, "door" for IfcDoor, None if it does not say."""
    thing = _meaning(name)[0]
    return _SCENE_LABELS.get(thing, thing) if thing else None


def material_for(name: str, overrides: Overrides | None = None, label: str | None = None, *other_names: str) -> Guess:
    """The material for a name, such as "Gypsum Wall Board", "bookshelf" or "A-GLAZ".

    `label` is what the thing is, where that is known apart from its name. A user's choice for the name wins over
    one for the label, which wins over one for the guessed material. One for any of `other_names` wins over all.
    """
    thing, substance = _meaning(name)
    if label and label_for(name) != label and (thing, label) != ("column", "wall"):
        thing = _meaning(label)[0]
    material, thickness_m = _THINGS[thing][:2] if thing else _DEFAULT
    if substance and substance != material:
        material, thickness_m = substance, _SUBSTANCES[substance][0]
    choice = overrides and overrides.get(*other_names, name, label or label_for(name), material)
    if choice:
        return Guess(choice.material, choice.thickness_m or thickness_m, "user", choice.thickness_m is not None)
    return Guess(MATERIALS[material], thickness_m, "substance" if substance else "label" if thing else "default")


def beneath_finish(guess: Guess, name: str, overrides: Overrides | None, label: str, thickness_m: float) -> Guess:
    """A wall or a slab that is named for its carpet or its tiles is not made of them, unless it is as thin as they are.

    `thickness_m` is 0 where it is not known.
    """
    is_faced = guess.basis == "substance" and label in SHELL and _look_up(name, _FINISH_WORDS) == "finish"
    return material_for("", overrides, label) if is_faced and not 0 < thickness_m <= _MAX_FINISH_M else guess


def layered(layers: Sequence[tuple[str, float]], overrides: Overrides | None, label: str | None) -> Guess:
    """One slab for layers of (name, thickness_m): the material that absorbs most, as thick as absorbs the same."""
    solid = []
    for name, thickness_m in layers:
        guess = material_for(name, overrides, label)
        is_air = folded(name) in ("air", "luft") or _look_up(name, _CAVITY_WORDS)
        if not is_air or (overrides and overrides.get(name)):
            solid.append(guess if guess.fixed_thickness else guess._replace(thickness_m=thickness_m))
    if not solid:
        return material_for("plasterboard", overrides, label)._replace(thickness_m=0.025)
    losses = [guess.thickness_m * _absorption(guess.material) for guess in solid]
    main = solid[losses.index(max(losses))]
    thickness_m = sum(losses) / _absorption(main.material)
    return main._replace(thickness_m=max(round(thickness_m, 4), 1e-4), fixed_thickness=True)


def _absorption(material: Material) -> float:
    """In proportion to the loss in dB a metre, and never quite 0."""
    if material.absorbs:
        return 1e9
    at_hz = min(max(_LAYERS_AT_HZ, material.bands[0].low_ghz * 1e9), material.bands[0].high_ghz * 1e9)
    return max(-cmath.sqrt(material.complex_permittivity(at_hz)).imag, 1e-9)
