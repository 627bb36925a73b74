"""Each of the interlock's limits, to the millisecond."""

import pytest

from nodkey_firmware.interlock import ARMED, DISARMED, PRESSED, WINDOW, Interlock

FOR_EVER = 2**32 - 1


def wait(interlock, ms, *, down=False, stop=False):
    interlock.advance(0, down, stop)
    interlock.advance(ms, down, stop)
    return interlock.state


def at_rest(seed=7):
    interlock = Interlock(seed)
    wait(interlock, 30)
    return interlock


def press(interlock):
    wait(interlock, 30, down=True)
    wait(interlock, 30)
    return interlock


def arm(interlock, limit_ms=FOR_EVER):
    return interlock.arm(interlock.epoch, interlock.clock_ms, limit_ms)


def armed(limit_ms=FOR_EVER):
    interlock = press(at_rest())
    assert arm(interlock, limit_ms) is True
    return interlock


def test_it_boots_disarmed_and_will_not_arm():
    interlock = at_rest()
    assert arm(interlock) is False
    assert (interlock.state, interlock.reason, interlock.clock_ms) == (DISARMED, "boot", 0)
    assert (DISARMED, PRESSED, WINDOW, ARMED) == (0, 1, 2, 3)


def test_a_press_is_30_ms_down_and_then_30_ms_up():
    interlock = at_rest()
    assert wait(interlock, 29, down=True) == DISARMED
    assert wait(interlock, 1, down=True) == PRESSED
    assert not arm(interlock)
    assert wait(interlock, 29) == PRESSED
    assert wait(interlock, 1) == WINDOW


def test_bounce_is_not_a_press():
    interlock = at_rest()
    assert {wait(interlock, 29, down=down) for down in [True, False] * 5} == {DISARMED}


def test_one_sample_after_a_long_pause_is_not_a_press():
    interlock = at_rest()
    interlock.advance(100, True, False)
    assert interlock.state == DISARMED


def test_a_button_held_since_power_up_is_not_a_press():
    interlock = Interlock(0)
    assert wait(interlock, 100, down=True) == wait(interlock, 100) == DISARMED


def test_one_low_sample_at_power_up_does_not_make_a_held_button_a_press():
    interlock = Interlock(0)
    interlock.advance(100, False, False)
    assert wait(interlock, 100, down=True) == DISARMED


def test_a_button_held_or_shorted_for_three_seconds_is_not_a_press():
    interlock = at_rest()
    wait(interlock, 30, down=True)
    assert wait(interlock, 2_999, down=True) == PRESSED
    assert wait(interlock, 1, down=True) == wait(interlock, 100, down=True) == wait(interlock, 100) == DISARMED


def test_the_window_lasts_30_seconds():
    interlock = press(at_rest())
    assert wait(interlock, 29_999) == WINDOW
    assert wait(interlock, 1) == DISARMED
    assert not arm(interlock)


def test_another_press_begins_another_window_and_epoch():
    interlock = press(at_rest(seed=2**31 - 2))
    assert (interlock.epoch, interlock.clock_ms) == (2**30 - 1, 30)
    wait(interlock, 20_000)
    assert (press(interlock).epoch, interlock.clock_ms) == (0, 30)
    assert wait(interlock, 29_999) == WINDOW
    assert Interlock(2**31 - 2).epoch == 2**30 - 2


def test_one_press_arms_once():
    interlock = armed()
    assert interlock.epoch == at_rest().epoch + 2
    assert not arm(interlock)
    interlock.disarm("command")
    assert not arm(interlock)
    assert arm(press(interlock))


def test_a_press_while_armed_opens_no_window_and_changes_nothing():
    interlock = armed(200)
    epoch = interlock.epoch
    assert (press(interlock).state, interlock.epoch) == (ARMED, epoch)
    assert wait(interlock, 140) == DISARMED


@pytest.mark.parametrize("begin", [armed, at_rest])
def test_a_press_that_straddles_a_disarm_opens_no_window(begin):
    interlock = begin()
    wait(interlock, 30, down=True)
    interlock.disarm("command")
    assert wait(interlock, 30) == DISARMED


def test_a_disarm_closes_the_window_and_keeps_the_reason_of_the_last_arming():
    interlock = armed()
    wait(interlock, 500)
    press(interlock).disarm("command")
    assert (interlock.state, interlock.reason) == (DISARMED, "heartbeat")


@pytest.mark.parametrize(
    ("other_epoch", "age_ms", "limit_ms", "arms"),
    [(0, 499, 1, True), (0, 500, 1, False), (0, -1, 1, False), (-1, 0, 1, False), (1, 0, 1, False), (0, 0, 0, False)],
)
def test_only_a_fresh_command_of_this_epoch_arms(other_epoch, age_ms, limit_ms, arms):
    interlock = press(at_rest())
    wait(interlock, 1_000)
    assert interlock.arm(interlock.epoch + other_epoch, interlock.clock_ms - age_ms, limit_ms) is arms
    assert interlock.armed is arms


def test_500_ms_of_silence_disarms():
    interlock = armed()
    assert wait(interlock, 499) == ARMED
    assert (wait(interlock, 1), interlock.reason) == (DISARMED, "heartbeat")


def test_a_late_heartbeat_counts_from_when_it_was_stamped():
    interlock = armed()
    stamp = interlock.clock_ms + 100
    wait(interlock, 400)
    interlock.heartbeat(interlock.epoch, stamp)
    interlock.heartbeat(interlock.epoch, stamp - 50)
    assert wait(interlock, 199) == ARMED
    assert wait(interlock, 1) == DISARMED


@pytest.mark.parametrize(("other_epoch", "age_ms"), [(-1, 0), (0, -1), (0, 400)])
def test_a_foreign_future_or_repeated_heartbeat_feeds_nothing(other_epoch, age_ms):
    interlock = armed()
    wait(interlock, 400)
    interlock.heartbeat(interlock.epoch + other_epoch, interlock.clock_ms - age_ms)
    assert wait(interlock, 100) == DISARMED


@pytest.mark.parametrize(("asked_ms", "given_ms"), [(FOR_EVER, 1_800_000), (1_000, 1_000)])
def test_the_companion_can_only_shorten_the_30_minutes(asked_ms, given_ms):
    interlock = armed(asked_ms)
    for left_ms in range(given_ms - 1, 0, -499):
        assert wait(interlock, min(left_ms, 499)) == ARMED
        interlock.heartbeat(interlock.epoch, interlock.clock_ms)
    assert (wait(interlock, 1), interlock.reason) == (DISARMED, "time_limit")


def test_stop_disarms_at_once_and_no_press_counts_while_it_is_open():
    interlock = armed()
    interlock.advance(0, False, True)
    assert (interlock.state, interlock.reason) == (DISARMED, "stop")
    assert wait(interlock, 30, down=True, stop=True) == wait(interlock, 30) == DISARMED
