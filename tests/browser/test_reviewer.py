from playwright.async_api import expect

from tests import needs
from tests.appliance.rig import key
from tests.browser.phone import choose, pair_with, phone
from tests.browser.test_cards import can_decide
from tests.models.loopback import finish, local_server

pytestmark = needs.program("chromium")


async def test_the_card_shows_its_sentence_and_a_grant_can_name_it(start, tmp_path):
    sentence = "It reloads the <b>notes</b>, which changes nothing that is stored."
    with local_server(lambda request: finish(f"ordinary: {sentence}")) as server:
        planner = {"local": server.model_settings(), "reviewer": {"provider": "local", "seconds": 100}}
        async with start(planner=planner) as rig, phone() as page:
            await pair_with(page, rig)
            await rig.start()
            await rig.propose(key("f5"))
            await expect(page.get_by_text(sentence)).to_be_visible()
            await can_decide(page, "text=The reviewer finds it ordinary")
            await page.screenshot(path=tmp_path / "reviewer.png")
            await choose(page, "Rely on the reviewer")
            await expect(page.locator(".grant")).to_contain_text("those that the reviewer calls ordinary")
    assert server.violations == []
