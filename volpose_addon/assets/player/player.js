// The page's controls. With a video, each of its pictures sets the animation's time, so the two never drift apart.
"use strict";

// The page holds its files as base64, in pieces, so that it plays from a disk with no server.
function embedded(name, type) {
  const pieces = [...document.querySelectorAll(`script[data-file="${name}"]`)].map((piece) => {
    const text = atob(piece.textContent), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  });
  return pieces.length ? new Blob(pieces, { type }) : null;
}

// Null where there is none, or the browser cannot play it. The GLB's still texture then shows.
function openVideo(file) {
  return file && new Promise((resolve) => {
    const video = Object.assign(document.createElement("video"), { loop: true, playsInline: true, src: URL.createObjectURL(file) });
    video.onloadeddata = () => resolve(video);
    video.onerror = () => resolve(null);
  });
}

async function startPlayer(player) {
  const [canvas, button, slider, label] = ["canvas", "button", "input", "output"].map((tag) => player.querySelector(tag));
  const fps = Number(player.dataset.fps), first = Number(slider.min), count = slider.max - first + 1;
  const gltf = new Gltf(await embedded("model", "model/gltf-binary").arrayBuffer()), viewer = await Viewer.open(canvas, gltf);
  const video = await openVideo(embedded("video", "video/mp4"));
  // The camera follows the pelvis: the first bone that branches, and is not a root on the ground.
  const { nodes, skins } = gltf.json, pelvis = skins[0].joints.find((joint) => nodes[joint].children?.length > 2 && nodes[joint].translation);
  const tall = Math.max(...viewer.parts.map(({ rest }) => rest.reduce((most, value) => Math.max(most, value), 0)));
  const view = { yaw: Number(player.dataset.yaw), pitch: 5, distance: 2 * tall };
  let frame = 0, isPlaying = false;

  function draw() {
    const posed = gltf.pose(frame / fps), { m41, m42, m43 } = posed.get(pelvis).matrix, aim = [m41, m42, m43];
    view.centre = aim.map((value, axis) => (isPlaying ? view.centre[axis] + 0.1 * (value - view.centre[axis]) : value));
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    viewer.draw(posed, view);
    slider.value = label.value = first + frame;
    for (const cursor of document.querySelectorAll(".cursor")) cursor.setAttribute("transform", `translate(${cursor.dataset.step * frame})`);
  }

  function seek(number) {
    const wanted = Math.min(Math.max(Math.round(number), 0), count - 1);
    if (video) video.currentTime = (wanted + 0.5) / fps;
    else (frame = wanted), draw();
  }

  function play(should) {
    (isPlaying = should), (button.textContent = should ? "Pause" : "Play");
    if (video) return should ? video.play() : video.pause();
    const start = performance.now() - (1000 * frame) / fps;
    const tick = () => isPlaying && (seek(Math.floor(((performance.now() - start) * fps) / 1000) % count), requestAnimationFrame(tick));
    tick();
  }

  function showPicture(number) {
    frame = Math.min(number, count - 1);
    viewer.showVideo(video), draw();
  }

  function followVideo() {
    video.requestVideoFrameCallback((_now, { mediaTime }) => (followVideo(), showPicture(Math.round(mediaTime * fps))));
  }

  button.onclick = () => play(!isPlaying);
  slider.oninput = () => (play(false), seek(slider.value - first));
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (buttons) (view.yaw -= movementX / 2), (view.pitch = Math.min(Math.max(view.pitch + movementY / 2, -89), 89)), draw();
  };
  canvas.onwheel = (event) => (event.preventDefault(), (view.distance *= 1.1 ** Math.sign(event.deltaY)), draw());
  for (const cursor of document.querySelectorAll(".cursor")) {
    const plot = cursor.ownerSVGElement;
    plot.onclick = ({ x, y }) => {
      const across = new DOMPoint(x, y).matrixTransform(plot.getScreenCTM().inverse()).x;
      play(false), seek((across - cursor.x1.baseVal.value) / cursor.dataset.step);
    };
  }
  if (!video) return draw();
  // Chromium leaves out the callback for a picture that arrives while the one before is drawn.
  video.onseeked = () => video.paused && showPicture(Math.floor(video.currentTime * fps));
  followVideo(), showPicture(0);
}

startPlayer(document.getElementById("player")).catch((error) => (document.querySelector("#player output").value = error.message));
