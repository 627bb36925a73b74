# Render with: wireviz --format s wiring.yml
connectors:
  Pi:
    type: Raspberry Pi 4 or 5
    subtype: 40-pin header
    show_pincount: false
    pins: [8, 10, 6]
    pinlabels: [GPIO14 TXD, GPIO15 RXD, GND]
    notes: Connect no 5 V or 3.3 V pin.
  Pico:
    type: Pico or Pico 2
    subtype: powered by the target's USB
    show_pincount: false
    pins: [2, 1, 3, 19, 13, 20, 18, 21, 23, 29, 28]
    pinlabels: [GP1, GP0, GND, GP14, GND, GP15, GND, GP16, GND, GP22, GND]
  ARM:
    type: Push button, green
    subtype: normally open
    pinlabels: ["NO", COM]
  STOP:
    type: Push button, red
    subtype: normally closed
    pinlabels: [NC, COM]
  LED:
    type: LED, 5 mm, yellow
    pinlabels: [Anode, Cathode]
  MAINTENANCE:
    type: 2-pin header
    subtype: jumper on only to flash
    pincount: 2

cables:
  UART:
    category: bundle
    colors: [OG, BU, BK]
    wirelabels: [through 1 kΩ, through 1 kΩ, ground]
    length: 15 cm
  Arm_wires:
    category: bundle
    colors: [GN, BK]
    length: 20 cm
  Stop_wires:
    category: bundle
    colors: [RD, BK]
    length: 20 cm
  LED_wires:
    category: bundle
    colors: [YE, BK]
    wirelabels: [through 330 Ω, ground]
    length: 20 cm
  Jumper_wires:
    category: bundle
    colors: [VT, BK]
    length: 5 cm

connections:
  - [Pi: [8, 10, 6], UART: [1, 2, 3], Pico: [2, 1, 3]]
  - [Pico: [19, 13], Arm_wires: [1, 2], ARM: [1, 2]]
  - [Pico: [20, 18], Stop_wires: [1, 2], STOP: [1, 2]]
  - [Pico: [21, 23], LED_wires: [1, 2], LED: [1, 2]]
  - [Pico: [29, 28], Jumper_wires: [1, 2], MAINTENANCE: [1, 2]]
