// Added to the desktop's own settings. The mail is under Documents, which is emptied between tasks.
user_pref("mail.server.server1.directory", "/home/demo/Documents/.mail");
user_pref("mail.identity.id1.fullName", "Robin Hale");
user_pref("mail.identity.id1.useremail", "robin@example.org");
user_pref("mail.identity.id1.smtpServer", "smtp1");
user_pref("mail.identity.id1.reply_on_top", 1);
user_pref("mail.smtpservers", "smtp1");
user_pref("mail.smtp.defaultserver", "smtp1");
user_pref("mail.smtpserver.smtp1.hostname", "127.0.0.1");
user_pref("mail.smtpserver.smtp1.port", 2525);
user_pref("mail.smtpserver.smtp1.authMethod", 1);
user_pref("mail.smtpserver.smtp1.try_ssl", 0);
// The desktop has only loopback, which Thunderbird would take for being offline.
user_pref("offline.autoDetect", false);
user_pref("network.manage-offline-status", false);
// An owner has long since ticked "Do not show me this again".
user_pref("mail.warn_on_send_accel_key", false);
user_pref("mail.biff.show_alert", false);
// The file chooser would otherwise open on an empty list of recent files.
user_pref("mail.compose.attach.dir", "/home/demo/Documents");
