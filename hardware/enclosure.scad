// A box for a Raspberry Pi 4 or 5, a Pico, two buttons and the LED. Lengths are in millimetres.
//   openscad -D 'part="base"' -o base.stl enclosure.scad
//   openscad -D 'part="lid"' -o lid.stl enclosure.scad
part = "preview";  // "base", "lid", or "preview" for both with the boards in place

wall = 2.4;
inside = [126, 88, 38];
fit = 0.25;  // Gap around the lid's rim. Raise it if the lid is tight.
button_hole = 16.3;
led_hole = 5.1;
standoff = 5;
$fn = 40;

// Each board lies with its USB sockets against the right wall. The bay on the left is for the buttons.
pi = [85, 56, 1.6];
pi_at = [inside.x - pi.x - 0.5, 1.5];
pi_holes = [for (x = [3.5, 61.5], y = [3.5, 52.5]) pi_at + [x, y]];
pico = [51, 21, 1];
pico_at = [inside.x - pico.x - 0.5, 63];
pico_holes = [for (x = [2, 49], y = [4.8, 16.2]) pico_at + [x, y]];
arm_at = [20, 21];
led_at = [20, 45];
stop_at = [20, 71];

module outline(grow) offset(r = grow) square([inside.x, inside.y]);

module posts(holes, outer, pilot) for (at = holes) translate([at.x, at.y, -0.1]) difference() {
    cylinder(d = outer, h = standoff + 0.1);
    cylinder(d = pilot, h = standoff + 1);
}

module base() {
    difference() {
        translate([0, 0, -wall]) linear_extrude(inside.z + wall) outline(wall);
        cube(inside + [0, 0, 1]);
        // The Pi's USB and Ethernet sockets, then its power, HDMI and audio sockets.
        translate([inside.x - 1, pi_at.y + 0.5, standoff + 1]) cube([wall + 2, pi.y - 1, 18]);
        translate([pi_at.x + 4, -wall - 1, standoff - 1]) cube([55, wall + 2, 9.5]);
        // The Pico's USB socket.
        translate([inside.x - 1, pico_at.y + pico.y / 2 - 6.5, standoff - 2]) cube([wall + 2, 13, 9]);
        // A CSI ribbon can leave by the top slot. All of them let air in.
        for (z = [18 : 5 : 28]) translate([pi_at.x + 30, -wall - 1, z]) cube([24, wall + 2, 2]);
        for (x = [pi_at.x : 7 : inside.x - 10]) translate([x, inside.y - 1, 12]) cube([2.5, wall + 2, 18]);
    }
    posts(pi_holes, 6, 2.2);
    posts(pico_holes, 3.8, 1.7);
}

module label(words, at, size) translate([at.x, at.y, wall - 0.6]) linear_extrude(1)
    text(words, size = size, font = "DejaVu Sans:style=Bold", halign = "center", valign = "center");

module lid() difference() {
    union() {
        linear_extrude(wall) outline(wall);
        translate([0, 0, -4]) linear_extrude(4.1) difference() {
            outline(-fit);
            outline(-fit - 1.6);
        }
    }
    translate([0, 0, -1]) linear_extrude(wall + 2) {
        for (at = [arm_at, stop_at]) translate(at) circle(d = button_hole);
        translate(led_at) circle(d = led_hole);
        for (x = [0 : 6 : 54]) translate(pi_at + [10 + x, 10]) square([2.5, 36]);
    }
    label("ARM", arm_at - [0, 14], 5);
    label("STOP", stop_at - [0, 14], 5);
    label("Nodkey", [82, 71], 8);
}

module boards() color("seagreen") {
    translate([pi_at.x, pi_at.y, standoff]) cube(pi);
    translate([pico_at.x, pico_at.y, standoff]) cube(pico);
}

if (part == "base") base();
if (part == "lid") rotate([180, 0, 0]) lid();  // Face down, so that it prints without support.
if (part == "preview") {
    color("gainsboro") base();
    boards();
    color("gainsboro") translate([-inside.x - 25, 0, 4]) lid();
}
