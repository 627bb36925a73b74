// An RP2040 that runs only when it is told to. usage: node emulator.mjs TOOLS FLASH
// Each line in is {run, events}: take these events, then run for that many nanoseconds, or until there is an event to tell.
// Each line out is {now, events}. An event is a name, as in sim/standin/wire.py, and its bytes in hexadecimal.
import fs from 'node:fs';
import readline from 'node:readline';
import { pathToFileURL } from 'node:url';

const [tools, flashFile] = process.argv.slice(2);
const { RP2040 } = await import(pathToFileURL(`${tools}/rp2040js/dist/esm/index.js`));

const FLASH_START = 0x1000_0000;
const FLASH_BYTES = 2 << 20;
const CYCLE_NS = 8;
const MS = 1e6;

const chip = new RP2040();
const { clock, core } = chip;
const told = [];
const tell = (name, bytes = []) => told.push([name, Buffer.from(bytes).toString('hex')]);

function every(nanos, work) {
  const alarm = clock.createAlarm(() => {
    work();
    alarm.schedule(nanos);
  });
  alarm.schedule(nanos);
}

function fail(why) {
  throw new Error(`${why}, at ${core.PC.toString(16)} after ${clock.nanos / MS} ms`);
}

chip.logger = { debug() {}, info() {}, warn() {}, error: (_part, message) => fail(message) };
chip.onBreak = () => fail('the chip met a breakpoint');
chip.loadBootrom(new Uint32Array(new Uint8Array(fs.readFileSync(`${tools}/bootrom.bin`)).buffer));
chip.flash.set(fs.readFileSync(flashFile));
core.PC = FLASH_START;
for (const pin of chip.gpio) pin.setInputValue(true);

// The flash part is not emulated, so the boot ROM's two writing routines are done here (datasheet, 2.8.3).
function romRoutine(code) {
  for (let entry = chip.readUint16(0x14); ; entry += 4) {
    if (chip.readUint16(entry) === Buffer.from(code).readUint16LE()) return chip.readUint16(entry + 2) & ~1;
  }
}
const [ERASE, PROGRAM] = ['RE', 'RP'].map(romRoutine);
core.blTaken = () => {
  const [offset, second, third] = core.registers;
  if (core.PC === ERASE) chip.flash.fill(0xff, offset, offset + second);
  else if (core.PC === PROGRAM) for (let n = 0; n < third; n++) chip.flash[offset + n] &= chip.readUint8(second + n);
  else return;
  core.PC = core.LR & ~1;
};

// The firmware feeds the watchdog once in each turn of its loop.
const watchdog = chip.findPeripheral(0x4005_8000);
const writeWatchdog = watchdog.writeUint32.bind(watchdog);
const feeds = [];
watchdog.writeUint32 = (register, value) => {
  if (register === 4) feeds.push(clock.nanos);
  writeWatchdog(register, value);
};
watchdog.onWatchdogTrigger = () => fail('the chip reset itself');

// The UART, at 460,800 baud. rp2040js sends in no time and interrupts for ever, so this adds the transmit FIFO.
const [FIFO_BYTES, FIFO_LOW, TX_FULL, TX_EMPTY, TX_INTERRUPT, FRAME_END] = [32, 4, 1 << 5, 1 << 7, 1 << 5, 0xc0];
const uart = chip.uart[0];
const [toChip, fifo, fromChip] = [[], [], []];
Object.defineProperty(uart, 'flags', {
  get: () =>
    (Reflect.get(Object.getPrototypeOf(uart), 'flags', uart) & ~TX_EMPTY) |
    (fifo.length >= FIFO_BYTES ? TX_FULL : fifo.length ? 0 : TX_EMPTY),
});
uart.checkInterrupts = () => chip.setInterrupt(uart.irq, Boolean(uart.interruptStatus & uart.interruptMask));
uart.onByte = (byte) => fifo.push(byte);
every(1e10 / 460_800, () => {
  if (toChip.length) uart.feedByte(toChip.shift());
  if (!fifo.length) return;
  fromChip.push(fifo.shift());
  if (fromChip.length > 1 && fromChip.at(-1) === FRAME_END) tell('UART', fromChip.splice(0));
  if (fifo.length === FIFO_LOW) {
    uart.interruptStatus |= TX_INTERRUPT;
    uart.checkInterrupts();
  }
});

// A USB host controller. It reads the buffer controls itself (datasheet, 4.1.2.7), so that it can leave a report unread.
const [FULL, STALLED, AVAILABLE, LENGTH, PULL_UP, PACKET_BYTES] = [1 << 15, 1 << 11, 1 << 10, 0x3ff, 1 << 16, 64];
const usb = chip.usbCtrl;
const controls = chip.usbDPRAMView;
const controlOf = (endpoint, out) => 0x80 + 8 * endpoint + 4 * out;
const polled = new Set();
const scripts = []; // Transfers, done in turn. Each yields whenever it must wait for the chip.
let [attached, suspended] = [false, false];
usb.DPRAMUpdated = () => {};

// Reads a packet, or writes the one given. Returns undefined for a NAK, and null for a stall.
function transact(endpoint, data) {
  const out = data !== undefined;
  const control = controls.getUint32(controlOf(endpoint, out), true);
  if (control & STALLED) return null;
  if (!(control & AVAILABLE)) return undefined;
  const start = usb.getEndpointBufferOffset(endpoint, out);
  if (out) chip.usbDPRAM.set(data, start);
  const after = out ? (control & ~LENGTH) | FULL | data.length : control & ~FULL;
  controls.setUint32(controlOf(endpoint, out), after & ~AVAILABLE, true);
  usb.indicateBufferReady(endpoint, out);
  return chip.usbDPRAM.slice(start, start + (after & LENGTH));
}

function* pause(nanos) {
  for (const end = clock.nanos + nanos; clock.nanos < end; ) yield;
}

function* packet(endpoint, data) {
  for (;;) {
    yield;
    const result = attached ? transact(endpoint, data) : null;
    if (result !== undefined) return result;
  }
}

function* control(request) {
  const [reads, length] = [request[0] & 0x80, request.readUint16LE(6)];
  const reply = [];
  for (const at of [controlOf(0, 0), controlOf(0, 1)]) controls.setUint32(at, controls.getUint32(at, true) & ~STALLED, true);
  usb.sendSetupPacket(request.subarray(0, 8));
  let last = length && !reads ? yield* packet(0, request.subarray(8)) : [];
  if (reads) {
    do reply.push(...((last = yield* packet(0)) ?? []));
    while (last?.length === PACKET_BYTES && reply.length < length);
  }
  last &&= yield* packet(0, reads ? [] : undefined);
  yield* pause(MS);
  tell(last ? 'REPLY' : 'STALL', reply);
}

function* reset() {
  polled.clear();
  suspended = false;
  usb.resetDevice();
  yield* pause(30 * MS);
}

every(MS / 20, () => {
  if (attached !== Boolean(usb.sieCtrl & PULL_UP)) {
    attached = !attached;
    polled.clear();
    tell(attached ? 'ATTACH' : 'DETACH');
  }
  if (scripts[0]?.next().done) scripts.shift();
});
every(MS, () => {
  for (const address of suspended ? [] : polled) {
    const data = transact(address & 0x0f);
    if (data) tell('DATA', [address, ...data]);
  }
});

const handlers = {
  RESET: () => scripts.push(reset()),
  SETUP: (request) => scripts.push(control(request)),
  POLL: ([address]) => polled.add(address),
  SUSPEND: () => (suspended = true),
  RESUME: () => (suspended = false),
  SWITCH: ([pin, grounded]) => chip.gpio[pin].setInputValue(!grounded),
  // These have no like in the stand-in.
  OUT: ([endpoint, ...data]) => scripts.push(packet(endpoint, data)),
  UART: (bytes) => toChip.push(...bytes),
  DISCARD: () => toChip.splice(0),
  TURNS: () => tell('TURNS', Buffer.from(new Float64Array(feeds.splice(0)).buffer)),
  SAVE: () => fs.writeFileSync(flashFile, chip.flash.subarray(0, FLASH_BYTES)),
};

for await (const line of readline.createInterface({ input: process.stdin })) {
  const { run, events } = JSON.parse(line);
  for (const [name, hex] of events) handlers[name](Buffer.from(hex, 'hex'));
  for (const end = clock.nanos + run; clock.nanos < end && !told.length; ) {
    clock.tick(core.waiting ? clock.nanosToNextAlarm : core.executeInstruction() * CYCLE_NS);
  }
  console.log(JSON.stringify({ now: clock.nanos, events: told.splice(0) }));
}
