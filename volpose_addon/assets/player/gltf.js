// As much of glTF 2.0 as a VolPose GLB uses: nodes, skins, morph targets and linear animations.
"use strict";

const COMPONENTS = { 5120: Int8Array, 5121: Uint8Array, 5122: Int16Array, 5123: Uint16Array, 5125: Uint32Array, 5126: Float32Array };
const WIDTHS = { SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4, MAT4: 16 };
const FULL = { 5120: 127, 5121: 255, 5122: 32767, 5123: 65535 };

class Gltf {
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(12, true);
    this.json = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 20, length)));
    this.binary = new Uint8Array(buffer, 28 + length);
    this.tracks = (this.json.animations?.[0].channels ?? []).map(({ sampler, target }) => {
      const { input, output } = this.json.animations[0].samplers[sampler];
      return { ...target, times: this.floats(input), values: this.floats(output) };
    });
  }

  bytes(view) {
    const { byteOffset = 0, byteLength } = this.json.bufferViews[view];
    return this.binary.subarray(byteOffset, byteOffset + byteLength);
  }

  numbers({ bufferView, byteOffset = 0, componentType }, count, width) {
    const bytes = this.bytes(bufferView), Type = COMPONENTS[componentType];
    const stride = (this.json.bufferViews[bufferView].byteStride ?? 0) / Type.BYTES_PER_ELEMENT || width;
    const all = new Type(bytes.buffer, bytes.byteOffset + byteOffset, (count - 1) * stride + width);
    return stride === width ? all : Type.from({ length: count * width }, (_, i) => all[Math.floor(i / width) * stride + (i % width)]);
  }

  floats(index) {
    const accessor = this.json.accessors[index], { count, sparse, componentType } = accessor, width = WIDTHS[accessor.type];
    const values = new Float32Array(accessor.bufferView === undefined ? count * width : this.numbers(accessor, count, width));
    if (sparse) {
      const given = this.numbers({ ...sparse.values, componentType }, sparse.count, width);
      this.numbers(sparse.indices, sparse.count, 1).forEach((row, i) => values.set(given.subarray(i * width, (i + 1) * width), row * width));
    }
    return accessor.normalized ? values.map((value) => value / FULL[componentType]) : values;
  }

  // Each node of the scene, with its matrix in the world and its morph weights.
  pose(time) {
    const nodes = this.json.nodes.map((node) => ({ ...node }));
    for (const track of this.tracks) nodes[track.node][track.path] = sample(track, time);
    const posed = new Map();
    const visit = (index, above) => {
      const node = nodes[index], matrix = above.multiply(localMatrix(node));
      posed.set(index, { matrix, weights: node.weights ?? this.json.meshes[node.mesh]?.weights ?? [] });
      for (const child of node.children ?? []) visit(child, matrix);
    };
    for (const root of this.json.scenes[this.json.scene ?? 0].nodes) visit(root, new DOMMatrix());
    return posed;
  }
}

// VolPose keys every frame, so the keys are evenly spaced, and neighbouring quaternions have the same sign.
function sample({ times, values }, time) {
  const last = times.length - 1, width = values.length / times.length;
  const place = last && Math.min(Math.max(time / times[last], 0), 1) * last;
  const before = Math.floor(place), after = Math.min(before + 1, last), share = place - before;
  return Array.from({ length: width }, (_, i) => (1 - share) * values[before * width + i] + share * values[after * width + i]);
}

function localMatrix({ translation = [0, 0, 0], rotation = [0, 0, 0, 1], scale = [1, 1, 1] }) {
  const [x, y, z, w] = rotation, degrees = (Math.atan2(Math.hypot(x, y, z), w) * 360) / Math.PI;
  return new DOMMatrix().translate(...translation).rotateAxisAngle(x, y, z, degrees).scale(...scale);
}
