// A scene that can be zoomed, moved and drawn on, by mouse, touch or keyboard.

const WHEEL_ZOOM = 0.002; // per unit of wheel travel
const KEY_ZOOM = 1.5;
const TAP_PX = 6; // a pointer that moves less has tapped
const CLOSING_PX = 12; // a tap this near the first corner closes a polygon
const CURSOR_STEP_PX = 10;
const PAN_STEP_PX = 60;
const SMALLEST_MARK_PX = 4; // in the scene
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Stage {
  tool = null; // "box", "polygon", or null to move about
  onPick = () => {}; // gets the element that was tapped
  onDrawn = () => {}; // gets { box } or { polygon }, in whole pixels
  corners = [];
  pointers = new Map();

  constructor(element) {
    this.element = element;
    this.content = svg("g");
    this.draft = svg("g", { class: "draft" });
    this.canvas = svg("svg", { viewBox: "0 0 1 1" }, [this.content, this.draft]);
    element.append(this.canvas, html("div", { class: "zoom" }, [
      button("+", () => this.zoom(1 / KEY_ZOOM), { "aria-label": "zoom in" }),
      button("−", () => this.zoom(KEY_ZOOM), { "aria-label": "zoom out" }),
      button("Fit", () => this.look(frameOf(this.scene)))]));
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY * WHEEL_ZOOM), this.pointAt(event));
    };
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.release(event);
  }

  get box() { return this.canvas.viewBox.baseVal; }
  get magnification() { return this.canvas.getScreenCTM().a; }
  get middle() { return [this.box.x + this.box.width / 2, this.box.y + this.box.height / 2]; }

  show(scene, layers) {
    this.scene = scene;
    this.content.replaceChildren(image(scene.picture, frameOf(scene)), ...layers);
    this.look(frameOf(scene));
    this.use(this.tool);
  }

  look(view) { this.canvas.setAttribute("viewBox", view.join(" ")); }

  use(tool) {
    [this.tool, this.corners, this.cursor] = [tool, [], null];
    this.element.classList.toggle("drawing", Boolean(tool));
    this.sketch();
  }

  zoom(wanted, [x, y] = this.cursor ?? this.middle) {
    const { box } = this;
    const side = Math.max(box.width, box.height);
    const factor = Math.min(Math.max(wanted, 8 / side), (8 * Math.max(this.scene.width, this.scene.height)) / side);
    this.look([x + factor * (box.x - x), y + factor * (box.y - y), factor * box.width, factor * box.height]);
    this.sketch();
  }

  pan(right, down) {
    const { box, magnification } = this;
    this.look([box.x + right / magnification, box.y + down / magnification, box.width, box.height]);
  }

  pointAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.canvas.getScreenCTM().inverse());
    return this.inFrame([x, y]);
  }

  inFrame([x, y]) {
    return [Math.min(Math.max(x, 0), this.scene.width), Math.min(Math.max(y, 0), this.scene.height)];
  }

  press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event);
    const isAlone = this.pointers.size === 1 && event.button === 0;
    if (this.gesture?.isDrag && this.tool === "box") this.use("box"); // a second finger means a pinch
    this.gesture = isAlone ? { start: event, target: event.target, isDrag: false } : null;
  }

  move(event) {
    const [last, { gesture }] = [this.pointers.get(event.pointerId), this];
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (gesture && !gesture.isDrag && apart(event, gesture.start) < TAP_PX) return;
    if (last) this.pointers.set(event.pointerId, event);
    if (gesture) gesture.isDrag = true;
    if (gesture && this.tool === "box") this.corners = [this.pointAt(gesture.start)];
    else if (last) {
      const other = [...this.pointers.values()].find((pointer) => pointer !== event);
      if (other) this.zoom(apart(last, other) / (apart(event, other) || 1), this.pointAt(other));
      else this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
    }
    this.cursor = this.tool ? this.pointAt(event) : null;
    this.sketch();
  }

  release(event) {
    const { gesture } = this;
    this.pointers.delete(event.pointerId);
    this.gesture = null;
    if (!gesture || event.type === "pointercancel") return;
    if (this.tool === "box" || (this.tool && !gesture.isDrag)) this.addCorner(this.pointAt(event));
    else if (!gesture.isDrag) this.onPick(gesture.target);
  }

  addCorner(point) {
    const [first] = this.corners;
    const closes = this.corners.length > 2 && Math.hypot(point[0] - first[0], point[1] - first[1]) * this.magnification < CLOSING_PX;
    if (!closes) this.corners.push(point);
    if (closes || (this.tool === "box" && first)) this.finish();
    this.sketch();
  }

  finish() {
    const polygon = this.corners.map((point) => point.map(Math.round));
    const box = boxAround(polygon);
    this.corners = [];
    if (Math.min(box[2], box[3]) >= SMALLEST_MARK_PX) this.onDrawn(this.tool === "box" ? { box } : { polygon });
  }

  sketch() {
    const points = this.cursor ? [...this.corners, this.cursor] : this.corners;
    const parts = this.corners.length ? [marked(this.tool === "box" ? cornersOf(boxAround(points)) : points, "open")] : [];
    const [x, y] = points.at(-1) ?? [];
    if (points.length) {
      const arm = CLOSING_PX / this.magnification;
      parts.push(marked([[x - arm, y], [x + arm, y]], "cursor"), marked([[x, y - arm], [x, y + arm]], "cursor"));
    }
    this.draft.replaceChildren(...parts);
  }

  moveCursor([right, down], step) {
    const [x, y] = this.cursor ?? this.middle;
    this.cursor = this.inFrame([x + (right * step) / this.magnification, y + (down * step) / this.magnification]);
    const onScreen = new DOMPoint(...this.cursor).matrixTransform(this.canvas.getScreenCTM());
    const edges = this.canvas.getBoundingClientRect();
    const beyond = (at, low, high) => at - Math.min(Math.max(at, low + CLOSING_PX), high - CLOSING_PX);
    this.pan(beyond(onScreen.x, edges.left, edges.right), beyond(onScreen.y, edges.top, edges.bottom));
  }

  // Returns whether the key was the stage's.
  handle(event) {
    const { key, shiftKey } = event;
    const draws = this.tool && event.target === this.element;
    if (key === "+" || key === "=") this.zoom(1 / KEY_ZOOM);
    else if (key === "-") this.zoom(KEY_ZOOM);
    else if (key === "0") this.look(frameOf(this.scene));
    else if (draws && ARROWS[key]) this.moveCursor(ARROWS[key], shiftKey ? 1 : CURSOR_STEP_PX);
    else if (shiftKey && ARROWS[key]) this.pan(...ARROWS[key].map((sign) => sign * PAN_STEP_PX));
    else if (draws && key === " ") this.addCorner((this.cursor ??= this.middle));
    else if (draws && key === "Enter" && this.corners.length > 2) this.finish();
    else if (draws && key === "Backspace") this.corners.pop();
    else if (key === "Escape" && this.corners.length) this.corners = [];
    else return false;
    this.sketch();
    event.preventDefault();
    return true;
  }
}
