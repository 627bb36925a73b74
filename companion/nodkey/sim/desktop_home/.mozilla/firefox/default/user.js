// No first-run pages or prompts.
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("termsofuse.bypassNotification", true);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("browser.shell.checkDefaultBrowser", false);
user_pref("browser.translations.automaticallyPopup", false);
// The bench ends it without warning.
user_pref("browser.sessionstore.resume_from_crash", false);
user_pref("toolkit.startup.max_resumed_crashes", -1);
user_pref("browser.startup.couldRestoreSession.count", -1);
// Loopback is all the network there is.
user_pref("network.manage-offline-status", false);
user_pref("network.captive-portal-service.enabled", false);
// Less work for the processor.
user_pref("browser.startup.page", 0);
user_pref("browser.newtabpage.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("gfx.webrender.software", true);
user_pref("layout.frame_rate", 15);
