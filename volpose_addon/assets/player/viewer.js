// Draws a Gltf with WebGL 2. Morph targets are added up here, and the GPU then skins the result.
"use strict";

const VERTEX_SHADER = `#version 300 es
  uniform mat4 camera; uniform highp sampler2D bones;
  in vec3 POSITION, NORMAL; in vec2 TEXCOORD_0; in vec4 COLOR_0, JOINTS_0, WEIGHTS_0;
  out vec2 uv; out vec3 tint, normal;
  mat4 bone(float row) {
    ivec2 at = ivec2(0, row), step = ivec2(1, 0);
    return mat4(texelFetch(bones, at, 0), texelFetch(bones, at + step, 0),
                texelFetch(bones, at + 2 * step, 0), texelFetch(bones, at + 3 * step, 0));
  }
  void main() {
    mat4 skin = mat4(0);
    for (int i = 0; i < 4; i++) skin += WEIGHTS_0[i] * bone(JOINTS_0[i]);
    gl_Position = camera * skin * vec4(POSITION, 1) / skin[3][3];
    uv = TEXCOORD_0, tint = COLOR_0.rgb, normal = mat3(skin) * NORMAL;
  }`;
// A capture's colours hold their own light, so only a surface without any is shaded.
const FRAGMENT_SHADER = `#version 300 es
  precision highp float;
  uniform sampler2D picture; uniform vec3 factor, towards; uniform float shading, cutoff;
  in vec2 uv; in vec3 tint, normal; out vec4 colour;
  void main() {
    vec4 texel = texture(picture, uv);
    if (texel.a < cutoff) discard;
    float light = 1.0 - shading * (1.0 - abs(dot(normalize(normal), towards)));
    colour = vec4(texel.rgb * pow(light * factor * tint, vec3(1.0 / 2.2)), 1);
  }`;
const ABSENT = { POSITION: [0, 0, 0, 1], NORMAL: [0, 0, 1, 1], TEXCOORD_0: [0, 0, 0, 1], COLOR_0: [1, 1, 1, 1], JOINTS_0: [0, 0, 0, 0], WEIGHTS_0: [1, 0, 0, 0] };
const FOCAL = 3; // half heights of the picture

class Viewer {
  static async open(canvas, gltf) {
    const decode = ({ bufferView }) => createImageBitmap(new Blob([gltf.bytes(bufferView)]), { colorSpaceConversion: "none" });
    return new Viewer(canvas, gltf, await Promise.all((gltf.json.images ?? []).map(decode)));
  }

  constructor(canvas, gltf, images) {
    const gl = (this.gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true }));
    if (!gl) throw new Error("This browser has no WebGL 2, so it cannot play the character.");
    this.gltf = gltf;
    this.program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source), gl.compileShader(shader), gl.attachShader(this.program, shader);
    }
    Object.keys(ABSENT).forEach((name, slot) => gl.bindAttribLocation(this.program, slot, name));
    gl.linkProgram(this.program), gl.useProgram(this.program), gl.enable(gl.DEPTH_TEST);
    Object.values(ABSENT).forEach((value, slot) => gl.vertexAttrib4fv(slot, value));
    this.bones = this.newTexture(gl.NEAREST);
    this.pictures = [...images, new ImageData(new Uint8ClampedArray([255, 255, 255, 255]), 1)].map((image) => this.upload(image));
    const nodes = [...gltf.pose(0).keys()].filter((index) => gltf.json.nodes[index].mesh !== undefined);
    this.parts = nodes.flatMap((index) => gltf.json.meshes[gltf.json.nodes[index].mesh].primitives.map((each) => this.newPart(index, each)));
  }

  newTexture(filter) {
    const gl = this.gl, texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter), gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, filter);
    return texture;
  }

  // glTF's pictures have their top row first, as a video's do, so nothing is flipped.
  upload(source, texture = this.newTexture(this.gl.LINEAR)) {
    const gl = this.gl;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, source);
    return texture;
  }

  // The video's current picture becomes the colour of the mesh that has the captured detail.
  showVideo(video) {
    this.video = this.upload(video, this.video);
  }

  newPart(node, { attributes, indices, material, targets = [] }) {
    const gl = this.gl, gltf = this.gltf, { accessors, materials, nodes, skins, textures } = gltf.json;
    const part = { node, skin: skins?.[nodes[node].skin], array: gl.createVertexArray(), count: accessors[indices].count, buffers: {} };
    gl.bindVertexArray(part.array);
    Object.keys(ABSENT).forEach((name, slot) => {
      if (attributes[name] === undefined) return;
      gl.bindBuffer(gl.ARRAY_BUFFER, (part.buffers[name] = gl.createBuffer()));
      gl.bufferData(gl.ARRAY_BUFFER, gltf.floats(attributes[name]), gl.DYNAMIC_DRAW);
      gl.enableVertexAttribArray(slot), gl.vertexAttribPointer(slot, WIDTHS[accessors[attributes[name]].type], gl.FLOAT, false, 0, 0);
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint32Array(gltf.numbers(accessors[indices], part.count, 1)), gl.STATIC_DRAW);
    const { pbrMetallicRoughness: look = {}, alphaMode = "OPAQUE", extras = {} } = materials?.[material] ?? {};
    const binds = part.skin && gltf.floats(part.skin.inverseBindMatrices);
    return Object.assign(part, {
      binds: part.skin?.joints.map((_, i) => DOMMatrix.fromFloat32Array(binds.slice(16 * i, 16 * i + 16))),
      rest: gltf.floats(attributes.POSITION),
      targets: targets.map((target) => ({ index: target.POSITION })),
      picture: this.pictures.at(look.baseColorTexture ? textures[look.baseColorTexture.index].source : -1),
      factor: (look.baseColorFactor ?? [1, 1, 1]).slice(0, 3),
      shading: look.baseColorTexture || attributes.COLOR_0 !== undefined ? 0 : 0.85,
      cutoff: alphaMode === "OPAQUE" ? 0 : 0.5,
      hasVideo: "volpose_video" in extras,
    });
  }

  // A long take has many targets, of which few are active at once, so only those are kept unpacked.
  morph(part, weights) {
    const places = part.rest.slice();
    part.targets.forEach((target, number) => {
      const weight = weights[number], shifts = (target.shifts = weight ? (target.shifts ?? this.gltf.floats(target.index)) : null);
      for (let i = 0; shifts && i < places.length; i++) places[i] += weight * shifts[i];
    });
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, part.buffers.POSITION);
    this.gl.bufferSubData(this.gl.ARRAY_BUFFER, 0, places);
  }

  // `view` orbits its `centre`, with `yaw` and `pitch` in degrees and `distance` in metres.
  draw(posed, { centre, yaw, pitch, distance }) {
    const gl = this.gl, { width, height } = gl.canvas, at = (name) => gl.getUniformLocation(this.program, name);
    const near = distance / 20, lens = new DOMMatrix([(FOCAL * height) / width, 0, 0, 0, 0, FOCAL, 0, 0, 0, 0, -1, -1, 0, 0, -2 * near, 0]);
    const turn = new DOMMatrix().rotate(pitch, 0, 0).rotate(0, -yaw, 0);
    const camera = lens.translate(0, 0, -distance).multiply(turn).translate(...centre.map((value) => -value));
    gl.viewport(0, 0, width, height), gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix4fv(at("camera"), false, camera.toFloat32Array());
    gl.uniform3f(at("towards"), turn.m13, turn.m23, turn.m33), gl.uniform1i(at("bones"), 1);
    for (const part of this.parts) {
      const { matrix, weights } = posed.get(part.node);
      if (part.targets.length) this.morph(part, weights);
      const bones = part.skin?.joints.map((joint, i) => posed.get(joint).matrix.multiply(part.binds[i])) ?? [matrix];
      gl.activeTexture(gl.TEXTURE1), gl.bindTexture(gl.TEXTURE_2D, this.bones);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, 4, bones.length, 0, gl.RGBA, gl.FLOAT, new Float32Array(bones.flatMap((bone) => [...bone.toFloat32Array()])));
      gl.activeTexture(gl.TEXTURE0), gl.bindTexture(gl.TEXTURE_2D, (part.hasVideo && this.video) || part.picture);
      gl.uniform3fv(at("factor"), part.factor), gl.uniform1f(at("shading"), part.shading), gl.uniform1f(at("cutoff"), part.cutoff);
      gl.bindVertexArray(part.array), gl.drawElements(gl.TRIANGLES, part.count, gl.UNSIGNED_INT, 0);
    }
  }
}
