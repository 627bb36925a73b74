<channel name="thunar" version="1.0">
  <property name="last-window-maximized" type="bool" value="true"/>
  <property name="default-view" type="string" value="ThunarDetailsView"/>
</channel>
