"""Drawing scenes with Cycles. This is the only module that imports `bpy`, and it runs in worker processes only."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from PIL import Image

from ovt import look
from ovt.engines.shots import Shot
from ovt.scene import Scene
from ovt.vocabulary import IDENTITIES, SHAPES
from sgbase.errors import UserError

_GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
_GROUND_SIDE = 4000.0
_SEGMENTS = 64  # around a cylinder or sphere


def release() -> str:
    return "{}.{}".format(*bpy.app.version)


class Studio:
    """One long-lived Blender scene. Only transforms change from picture to picture, so Cycles keeps its data."""

    def __init__(self, scratch: Path, denoise: bool, device: str, threads: int) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._file = scratch / "render.tga"
        self._camera = _new_object("camera", bpy.data.cameras.new("camera"))
        self._camera.data.sensor_fit, self._camera.data.clip_end = "HORIZONTAL", _GROUND_SIDE
        self._lamps = {name: _new_lamp(name, lamp) for name, lamp in look.LAMPS.items()}
        # Objects share six meshes. A material set on an object would make Cycles copy its mesh for each picture.
        materials = {"rubber": _rubber(), "metal": _metal()}
        meshes = {f"{name} {shape}": _rounded_mesh(shape, materials[name]) for name in materials for shape in SHAPES}
        self._objects = {name: _new_solid(name, meshes) for name in IDENTITIES}
        self._pictures = bpy.context.scene
        self._walls: list[Any] = []
        _add_surroundings(self._pictures)
        self._masks = bpy.data.scenes.new("masks")
        for item in (self._camera, *self._objects.values()):
            self._masks.collection.objects.link(item)
        self.device = _choose_device(device)
        for scene in (self._pictures, self._masks):
            self._set_output(scene, threads)
        _set_picture_quality(self._pictures, denoise)
        _set_mask_quality(self._masks)

    def draw(self, scene: Scene, shots: list[Shot]) -> list[np.ndarray]:
        """uint8 pixels for each shot: (height, width, 3) for a picture, and (height, width) for a mask."""
        self._arrange(scene)
        return [self._shoot(shot) for shot in shots]

    def _set_output(self, scene: Any, threads: int) -> None:
        scene.camera = self._camera
        render = scene.render
        render.engine = "CYCLES"
        scene.cycles.device = "CPU" if self.device == "CPU" else "GPU"
        render.use_persistent_data = True
        render.use_compositing = render.use_sequencer = False
        render.threads_mode, render.threads = "FIXED", threads
        render.dither_intensity = 0
        render.filepath = str(self._file)
        render.image_settings.file_format = "TARGA_RAW"
        render.image_settings.color_mode = "RGB"
        scene.cycles.use_adaptive_sampling = False
        scene.cycles.use_light_tree = False

    def _arrange(self, scene: Scene) -> None:
        _aim(self._camera, scene.camera.position, scene.camera.target)
        for light in scene.lights:
            _aim(self._lamps[light.name], light.position, (0, 0, 0))
        if scene.walls and not self._walls:
            self._walls = [_new_wall(axis) for axis in (0, 1)]
        for axis, wall in enumerate(self._walls):
            wall.location.z = 0 if scene.walls else -3 * _GROUND_SIDE
            if scene.walls:
                wall.color = (*scene.walls[axis], 1)
        present = {item.kind: (number, item) for number, item in enumerate(scene.objects, 1)}
        for slot, (name, solid) in enumerate(self._objects.items()):
            if name in present:
                solid.pass_index, item = present[name]
                solid.location, solid.rotation_euler.z, solid.scale = item.position, item.rotation, (item.size,) * 3
            elif solid.location.z >= 0:
                # Hiding an object would make Cycles build its meshes again, so it waits deep under the ground.
                solid.location = (2 * slot, 0, -_GROUND_SIDE * 2)

    def _shoot(self, shot: Shot) -> np.ndarray:
        scene = self._masks if shot.mask else self._pictures
        scene.cycles.samples = shot.samples
        render, (width, height) = scene.render, shot.size
        render.resolution_x, render.resolution_y = width, height
        self._camera.data.lens = shot.focal_pixels / width * self._camera.data.sensor_width
        render.use_border = render.use_crop_to_border = shot.window is not None
        if shot.window:
            # Blender counts from the bottom, in shares of the picture, and then rounds down to pixels.
            x0, y0, x1, y1 = shot.window
            render.border_min_x, render.border_max_x = (x0 + 0.25) / width, (x1 + 0.25) / width
            render.border_min_y, render.border_max_y = 1 - (y1 - 0.25) / height, 1 - (y0 - 0.25) / height
        # Blender hands over a render's pixels only through a file. A failed write must not leave the last one there.
        self._file.unlink(missing_ok=True)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        with Image.open(self._file) as image:
            return np.array(image.getchannel(0) if shot.mask else image)


def _choose_device(wanted: str) -> str:
    """Enable the GPUs of the first backend that has any, and name what Cycles will use."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built = {entry[0] for entry in preferences.get_device_types(bpy.context)}
    for backend in () if wanted == "cpu" else (name for name in _GPU_BACKENDS if name in built):
        if gpus := [device for device in preferences.get_devices_for_type(backend) if device.type == backend]:
            preferences.compute_device_type = backend
            for device in preferences.devices:
                device.use = device.type == backend
            return f"{', '.join(gpu.name for gpu in gpus)} ({backend})"
    if wanted == "gpu":
        raise UserError("Cycles found no GPU that it can use. Leave out --device gpu to render on the CPU")
    return "CPU"


def _set_picture_quality(scene: Any, denoise: bool) -> None:
    scene.view_settings.view_transform = "Standard"
    cycles = scene.cycles
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = look.BOUNCES
    # Light that metal throws onto the ground would be specks at any sample count that a dataset can afford.
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.blur_glossy = 0
    # A sample takes one light at random, and stands for all of them. With no other way of finding lights, this
    # clamp is exactly the cap on highlights.
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = look.HIGHLIGHT * len(bpy.data.lights)
    for light in bpy.data.lights:
        light.cycles.use_multiple_importance_sampling = False
    cycles.pixel_filter_type = "BOX"
    cycles.use_denoising = denoise
    cycles.denoiser = "OPENIMAGEDENOISE"
    cycles.denoising_quality = "FAST"
    cycles.denoising_prefilter = "FAST"
    cycles.denoising_use_gpu = cycles.device == "GPU"


def _set_mask_quality(scene: Any) -> None:
    """One ray through each pixel's centre, to objects that glow with their own number."""
    scene.view_settings.view_transform = "Raw"
    scene.cycles.max_bounces, scene.cycles.filter_width = 0, 0.01
    scene.cycles.use_denoising = False
    material, tree = _new_material("number")
    index = tree.nodes.new("ShaderNodeObjectInfo").outputs["Object Index"]
    _finish(tree, _node(tree, "ShaderNodeEmission", {"Color": (1 / 255,) * 3 + (1,), "Strength": index}))
    material.cycles.emission_sampling = "NONE"
    scene.view_layers[0].material_override = material


def _add_surroundings(scene: Any) -> None:
    bpy.ops.mesh.primitive_plane_add(size=_GROUND_SIDE)
    material, tree = _new_material("ground")
    _finish(tree, _node(tree, "ShaderNodeBsdfDiffuse", {"Color": (look.GROUND_ALBEDO,) * 3 + (1,)}))
    bpy.context.object.data.materials.append(material)
    sun = bpy.data.lights.new("sun", "SUN")
    sun.energy, sun.angle = look.SUN_STRENGTH, look.SUN_ANGLE
    _aim(_new_object("sun", sun), look.SUN_DIRECTION, (0, 0, 0))
    scene.world = bpy.data.worlds.new("sky")
    tree = _node_tree(scene.world)
    sky = _node(tree, "ShaderNodeBackground", {"Color": (1, 1, 1, 1), "Strength": look.SKY})
    _node(tree, "ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
    scene.world.cycles.sampling_method = "NONE"


def _new_object(name: str, data: Any) -> Any:
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def _new_lamp(name: str, lamp: look.Lamp) -> Any:
    light = bpy.data.lights.new(name, "AREA")
    light.energy, light.size, light.color = lamp.watts, lamp.side, lamp.color
    return _new_object(name, light)


def _new_solid(name: str, meshes: dict[str, Any]) -> Any:
    color, _, kind = name.partition(" ")
    solid = _new_object(name, meshes[kind])
    solid.color = (*look.ALBEDOS[color], 1)
    return solid


def _new_wall(axis: int) -> Any:
    """The left wall, which faces along x, or the right one."""
    near, far = look.WALL_DISTANCE, _GROUND_SIDE / 2
    ends = [(-near, near), (far, near) if axis else (-near, -far)]
    mesh = bpy.data.meshes.new("wall")
    mesh.from_pydata([*((*end, 0) for end in ends), *((*end, far) for end in reversed(ends))], [], [(0, 1, 2, 3)])
    mesh.materials.append(bpy.data.materials["rubber"])
    return _new_object("wall", mesh)


def _aim(item: Any, position: tuple[float, ...], target: tuple[float, ...]) -> None:
    item.location = position
    item.rotation_euler = (Vector(target) - Vector(position)).to_track_quat("-Z", "Y").to_euler()


def _rounded_mesh(shape: str, material: Any) -> Any:
    """A shape of size 1 about the origin."""
    mesh = _sphere() if shape == "sphere" else _bevelled(shape)
    mesh.materials.clear()
    mesh.materials.append(material)
    return mesh


def _bevelled(shape: str) -> Any:
    if shape == "cube":
        bpy.ops.mesh.primitive_cube_add(size=1)
    else:
        bpy.ops.mesh.primitive_cylinder_add(vertices=_SEGMENTS, radius=0.5, depth=1)
    model = bpy.context.object
    model.data.shade_smooth()
    bevel = model.modifiers.new("bevel", "BEVEL")
    bevel.width, bevel.segments, bevel.angle_limit = look.EDGE_RADIUS, 6, math.radians(30)
    bevel.harden_normals = True
    mesh = bpy.data.meshes.new_from_object(model.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    bpy.data.objects.remove(model)
    return mesh


def _sphere() -> Any:
    """Blender 4.5's own sphere lists its faces in another order in each process, which changes a few pixels."""
    angles = np.arange(_SEGMENTS) * math.tau / _SEGMENTS
    rings = [
        (math.sin(tilt) * math.cos(turn) / 2, math.sin(tilt) * math.sin(turn) / 2, math.cos(tilt) / 2)
        for tilt in angles[1 : _SEGMENTS // 2]
        for turn in angles
    ]
    north, south = len(rings), len(rings) + 1
    sides = [(start, start - start % _SEGMENTS + (start + 1) % _SEGMENTS) for start in range(len(rings))]
    faces = [
        *((north, a, b) for a, b in sides[:_SEGMENTS]),
        *((a, a + _SEGMENTS, b + _SEGMENTS, b) for a, b in sides[:-_SEGMENTS]),
        *((south, b, a) for a, b in sides[-_SEGMENTS:]),
    ]
    mesh = bpy.data.meshes.new("sphere")
    mesh.from_pydata([*rings, (0, 0, 0.5), (0, 0, -0.5)], [], faces)
    mesh.shade_smooth()
    return mesh


def _rubber() -> Any:
    material, tree = _new_material("rubber")
    color = tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    _finish(tree, _node(tree, "ShaderNodeBsdfDiffuse", {"Color": color}))
    return material


def _metal() -> Any:
    material, tree = _new_material("metal")
    color = tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    mirror, sheen = (
        _node(tree, "ShaderNodeBsdfAnisotropic", {"Color": color, "Roughness": roughness})
        for roughness in (look.MIRROR_ROUGHNESS, look.SHEEN_ROUGHNESS)
    )
    mirror.distribution = sheen.distribution = "GGX"
    _finish(tree, _node(tree, "ShaderNodeMixShader", {0: look.SHEEN_SHARE, 1: mirror.outputs[0], 2: sheen.outputs[0]}))
    return material


def _new_material(name: str) -> tuple[Any, Any]:
    material = bpy.data.materials.new(name)
    return material, _node_tree(material)


def _node_tree(owner: Any) -> Any:
    owner.node_tree.nodes.clear()
    return owner.node_tree


def _node(tree: Any, kind: str, inputs: dict[Any, Any]) -> Any:
    """A shader node, each of whose inputs is a constant or another node's output."""
    node = tree.nodes.new(kind)
    for name, value in inputs.items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node


def _finish(tree: Any, shader: Any) -> None:
    _node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
