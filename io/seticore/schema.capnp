# The messages of .hits and .stamps files. The numbers and types are those that seticore's tools read.
@0xd1f3a7c25b9e4086;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("multibeam::io::seticore::schema");

struct Hit {
  signal @0 :Signal;
  scan @1 :Scan;
}

struct Signal {
  frequencyMhz @0 :Float64;
  fineChannel @1 :Int32;
  driftSteps @2 :Int32;
  driftHzS @3 :Float64;
  snr @4 :Float32;
  coarseChannel @5 :Int32;
  beam @6 :Int32;
  rows @7 :Int32;
  power @8 :Float32;
  incoherentPower @9 :Float32;
}

struct Scan {
  sourceName @0 :Text;
  firstChannelMhz @1 :Float64;
  channelStepMhz @2 :Float64;
  startMjd @3 :Float64;
  rowS @4 :Float64;
  raHours @5 :Float64;
  decDeg @6 :Float64;
  telescopeId @7 :Int32;
  rows @8 :Int32;
  channels @9 :Int32;
  pixels @10 :List(Float32);
  coarseChannel @11 :Int32;
  firstFineChannel @12 :Int32;
  beam @13 :Int32;
}

struct Stamp {
  sourceName @0 :Text;
  raHours @1 :Float64;
  decDeg @2 :Float64;
  firstChannelMhz @3 :Float64;
  channelStepMhz @4 :Float64;
  startUnixS @5 :Float64;
  rowS @6 :Float64;
  telescopeId @7 :Int32;
  rows @8 :Int32;
  channels @9 :Int32;
  polarizations @10 :Int32;
  antennas @11 :Int32;
  voltages @12 :List(Float32);
  writer @13 :Text;
  coarseChannel @14 :Int32;
  fftLength @15 :Int32;
  firstFineChannel @16 :Int32;
  signal @17 :Signal;
  firstCoarseChannel @18 :Int32;
  observationId @19 :Text;
}
