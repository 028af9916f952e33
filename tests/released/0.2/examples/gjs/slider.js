// Shows a picture through exposure.comp, with a slider. Run it with: gjs -m slider.js PICTURE

import Gdk from 'gi://Gdk?version=4.0';
import GObject from 'gi://GObject';
import Gsched from 'gi://Gsched?version=1';
import GschedGtk from 'gi://GschedGtk?version=1';
import Gtk from 'gi://Gtk?version=4.0';

const application = new Gtk.Application();
application.connect('activate', () => {
    const exposure = Gsched.Filter.new_from_file(null, 'exposure.comp');
    exposure.source = GschedGtk.buffer_from_texture(exposure.get_context(), Gdk.Texture.new_from_filename(ARGV[0]));

    const stops = new Gtk.Adjustment({lower: -3, upper: 3, stepIncrement: 0.1});
    stops.bind_property('value', exposure.get_parameter('stops'), 'value', GObject.BindingFlags.DEFAULT);

    const box = new Gtk.Box({orientation: Gtk.Orientation.VERTICAL});
    box.append(new Gtk.Picture({paintable: GschedGtk.Paintable.new(exposure), vexpand: true}));
    box.append(new Gtk.Scale({adjustment: stops}));
    new Gtk.ApplicationWindow({application, title: 'Exposure', child: box, defaultWidth: 640, defaultHeight: 480}).present();
});
application.run([]);
