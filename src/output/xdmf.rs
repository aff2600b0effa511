//! The XDMF index through which ParaView reads the snapshots as a time series.

use std::io::{self, Write};

use super::hdf::Precision;
use super::hdf::snapshot::Contents;
use crate::grid::Grid;

/// One snapshot of the series.
pub struct Frame {
    /// Relative to the document, so that the run directory can move.
    pub path: String,
    pub contents: Contents,
}

const OPENING: &str = r#"<?xml version="1.0"?>
<Xdmf Version="2.0">
  <Domain>
    <Grid Name="fields" GridType="Collection" CollectionType="Temporal">
"#;

const CLOSING: &str = "    </Grid>
  </Domain>
</Xdmf>
";

/// A temporal collection. Names and paths go into the XML as they are.
pub fn write(file: &mut dyn Write, grid: &Grid, frames: &[Frame]) -> io::Result<()> {
    file.write_all(OPENING.as_bytes())?;
    frames.iter().try_for_each(|frame| file.write_all(mesh(grid, frame).as_bytes()))?;
    file.write_all(CLOSING.as_bytes())
}

/// A rectilinear mesh on the snapshot's own coordinates, which need not be evenly spaced.
fn mesh(grid: &Grid, Frame { path, contents }: &Frame) -> String {
    let Contents { time, names, precision } = contents;
    let [nx, ny, nz] = grid.shape();
    let shape = format!("{nz} {ny} {nx}");
    let [x, y, z] = [("x", nx), ("y", ny), ("z", nz)]
        .map(|(name, points)| data_item(path, name, &points.to_string(), Precision::Double));
    let attributes: String = names
        .iter()
        .map(|name| attribute(name, &data_item(path, name, &shape, *precision)))
        .collect();
    format!(
        r#"      <Grid Name="box" GridType="Uniform">
        <Time Value="{time:?}"/>
        <Topology TopologyType="3DRectMesh" Dimensions="{shape}"/>
        <Geometry GeometryType="VXVYVZ">
          {x}
          {y}
          {z}
        </Geometry>
{attributes}      </Grid>
"#
    )
}

fn attribute(name: &str, data_item: &str) -> String {
    format!(
        r#"        <Attribute Name="{name}" AttributeType="Scalar" Center="Node">
          {data_item}
        </Attribute>
"#
    )
}

fn data_item(path: &str, dataset: &str, shape: &str, precision: Precision) -> String {
    let storage = format!(r#"NumberType="Float" Precision="{}" Format="HDF""#, precision.bytes());
    format!(r#"<DataItem Dimensions="{shape}" {storage}>{path}:/{dataset}</DataItem>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_frame_has_its_exact_time_and_its_own_datasets() {
        let grid = Grid::periodic([8, 6, 5], [1.0; 3], [0.0; 3]);
        let frames = [("fields/a.h5", 0.0), ("fields/b.h5", 0.1 + 0.2)].map(|(path, time)| Frame {
            path: path.into(),
            contents: Contents { time, names: vec!["u", "b"], precision: Precision::Double },
        });
        let mut bytes = Vec::new();
        write(&mut bytes, &grid, &frames).unwrap();
        let text = String::from_utf8(bytes).unwrap();

        let meshes: Vec<_> = text.split("<Time ").skip(1).collect();
        assert_eq!(meshes.len(), 2);
        assert!(meshes[1].starts_with(r#"Value="0.30000000000000004""#));
        for (mesh, frame) in meshes.iter().zip(&frames) {
            assert!(mesh.contains(r#""3DRectMesh" Dimensions="5 6 8""#));
            let items: Vec<_> =
                mesh.lines().map(str::trim).filter(|line| line.starts_with("<DataItem")).collect();
            let expected = [("x", "8"), ("y", "6"), ("z", "5"), ("u", "5 6 8"), ("b", "5 6 8")];
            assert_eq!(
                items,
                expected.map(|(name, shape)| data_item(
                    &frame.path,
                    name,
                    shape,
                    Precision::Double
                ))
            );
        }
    }
}
